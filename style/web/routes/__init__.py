"""The HTTP routes. docs/studio.md lists the public ones; the others serve only the page, and may change."""

from style.web.routes import jobs, library, machine, pictures, sources

PUBLIC_ROUTES = [*machine.ROUTES, *sources.ROUTES, *pictures.ROUTES, *library.ROUTES, *jobs.ROUTES]
ROUTES = [*PUBLIC_ROUTES, *machine.PAGE_ROUTES, *sources.PAGE_ROUTES, *library.PAGE_ROUTES, *jobs.PAGE_ROUTES]
