"""The HTTP routes, which docs/studio.md lists."""

from style.web.routes import jobs, library, machine, pictures, sources

ROUTES = [*machine.ROUTES, *sources.ROUTES, *pictures.ROUTES, *library.ROUTES, *jobs.ROUTES]
