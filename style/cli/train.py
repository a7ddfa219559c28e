"""Learn a new style from one painting. Stop at any time; the same command carries on."""

import argparse
import contextlib
import os
import shlex
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

from style.cli import console, flags
from style.cli.flags import number
from style.errors import StyleError
from style.model import catalog
from style.options.device import devices
from style.system.extras import require
from style.system.mpi import rank_and_count
from style.training.plan import Length, Plan

EXAMPLES = """examples:
  %(prog)s -s painting.jpg -d my_photos/
  %(prog)s -s painting.jpg -d my_photos/ -o bold --style_size 900 --minutes 10 -g 0"""
_DEFAULT_MINUTES = 20
# Upstream's defaults, which stand for our tuned balance.
_FEAT, _STYLE, _TV = 1.0, 5.0, 1e-6


def add_flags(parser: flags.Parser) -> None:
    add, weight = parser.add_argument, number(float, 0, 1e6)
    add("-s", "--style_image", type=flags.path, required=True, metavar="PAINTING", help="the painting to learn from")
    add("-d", "--dataset", type=flags.path, metavar="FOLDER", help="a few hundred photos (default: the sample photos)")
    add("-o", "--output", metavar="NAME", help="writes models/NAME.model, or a path (default: the painting's name)")
    add("-g", "--gpu", type=lambda text: tuple(d.index for d in flags.typed(devices)(text) if d.is_gpu), default=())
    add("--minutes", type=number(float, 0.001), help=f"length of the run (default: {_DEFAULT_MINUTES})")
    add("--steps", type=number(int, 1), help="length in steps")
    add("-e", "--epoch", type=number(float, 0.001), help="length in passes over the photos")
    add(
        "--style_size",
        type=number(int, 48, 2048),
        default=600,
        metavar="N",
        help="scale the painting to the area of an N-pixel square; larger gives larger strokes (default: %(default)s)",
    )
    add("--lambda_style", type=weight, default=_STYLE, metavar="W", help="weight of the style (default: %(default)s)")
    add("--lambda_feat", type=weight, default=_FEAT, metavar="W", help="weight of the content (default: %(default)s)")
    add("--lambda_tv", type=weight, default=_TV, metavar="W", help="weight of smoothness (default: %(default)s)")
    add("--image_size", type=number(int, 32, 2048), metavar="N", help="side of the crops (default: 192; on a GPU 256)")
    add("-b", "--batchsize", type=number(int, 1, 1024), metavar="N", help="crops a device (default: 1; on a GPU 4)")
    add("-l", "--lr", type=number(float, 1e-9, 1), default=2e-3, help="peak learning rate (default: %(default)s)")
    add("-i", "--initmodel", metavar="MODEL", help="start from this style (default: the nearest bundled one)")
    add("--from_scratch", action="store_true", help="start from random weights")
    add(
        "--arch",
        choices=("brush", "brush-swirl", "upstream"),
        help="our network, ours with strokes that swirl, or upstream's (default: whichever of ours suits the painting)",
    )
    add("-r", "--resume", type=flags.path, metavar="STATE", help="carry on from this snapshot or upstream .state file")
    add("-c", "--checkpoint", type=number(int, 0), default=0, metavar="N", help="also keep a model every N steps")
    add(
        "--loss_network",
        choices=("vgg16", "resnet50"),
        default="vgg16",
        help="the downloaded network that judges style and content (default: %(default)s)",
    )
    add("--vgg", type=flags.path, metavar="PATH", help="a local VGG16 file instead of the download")
    add("--seed", type=number(int, 0, 2**63), default=0, help="with --steps or --epoch, a seed repeats a run")
    add("--credit", default="", metavar="TEXT", help="credit and licence to store in the model")
    add("--overwrite", action="store_true", help="replace an existing model, or a run with other settings")


def _command(args: argparse.Namespace) -> str:
    """The flags that differ from their defaults, with paths cut to their last part."""
    parser, words = flags.Parser("train.py", None, None), ["train.py"]
    add_flags(parser)
    for name, value in vars(args).items():
        if value != parser.get_default(name) and name not in ("credit", "overwrite"):
            text = ",".join(map(str, value)) if name == "gpu" else Path(str(value)).name
            words += [f"--{name}"] if value is True else [f"--{name}", text]
    return shlex.join(words)


def _model_path(output: str | None, painting: Path) -> Path:
    name = output or painting.stem
    if name.endswith(("/", os.sep)):
        name += painting.stem
    path = flags.path(name if name.endswith(".model") else f"{name}.model")
    return path if name.endswith(".model") or os.path.dirname(name) else "models" / path


def _plan(args: argparse.Namespace) -> Plan:
    image_size = args.image_size or (256 if args.gpu else 192)
    if image_size % 8:
        raise StyleError(f"--image_size must be a multiple of 8. Use {image_size + -image_size % 8}.")
    if args.vgg and args.loss_network != "vgg16":
        raise StyleError("--vgg and --loss_network resnet50 name two loss networks. Leave out one of them.")
    if args.initmodel and args.from_scratch:
        raise StyleError("-i and --from_scratch name two starting points. Leave out one of them.")
    unlimited = not (args.epoch or args.steps or args.minutes)
    return Plan(
        painting=args.style_image,
        photos=args.dataset or catalog.photos(),
        model=_model_path(args.output, args.style_image),
        length=Length(args.epoch, args.steps, _DEFAULT_MINUTES if unlimited else args.minutes),
        gpus=args.gpu,
        batch=args.batchsize or (4 if args.gpu else 1),
        image_size=image_size,
        style_size=args.style_size,
        learning_rate=args.lr,
        content_weight=args.lambda_feat / _FEAT,
        style_weight=args.lambda_style / _STYLE,
        variation_weight=args.lambda_tv / _TV,
        seed=args.seed,
        loss_network=args.loss_network,
        vgg=args.vgg,
        architecture=args.arch,
        initial=args.initmodel,
        from_scratch=args.from_scratch,
        resume=args.resume,
        checkpoint=args.checkpoint,
        overwrite=args.overwrite,
        credit=args.credit,
        command=_command(args),
    )


@contextlib.contextmanager
def _stopping_gently() -> Iterator[threading.Event]:
    """The first Ctrl-C or termination sets the event; a second one interrupts at once."""
    stop = threading.Event()

    def ask(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    previous = {kind: signal.signal(kind, ask) for kind in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for kind, handler in previous.items():
            signal.signal(kind, handler)


def run(args: argparse.Namespace) -> int:
    from style.system import devices

    rank, ranks = rank_and_count()
    if ranks > 1:  # join the job first, so that any failure from here on can end it
        require("mpi4py", "mpi", "training under mpiexec")
        import mpi4py.MPI  # noqa: F401
    plan = _plan(args)
    for index in plan.gpus:
        devices.check_device(index)
    import style.nn  # noqa: F401
    from style.training.run import Listener, train

    say = console.say if rank == 0 else lambda _: None
    names = ", ".join(f"GPU {index} ({devices.device_name(index)})" for index in plan.gpus) or "CPU"
    say(f"{names}{f' on each of {ranks} ranks' * (ranks > 1)}, Chainer, {plan.loss_network} losses")
    if not args.dataset:
        say("No -d given, so the five sample photos are used. A few hundred of your own give a better style.")
    with console.Bar("steps") as progress:
        finished = train(plan, Listener(say, progress.update, _stopping_gently))
    if not finished:
        say(f"Stopped. The same command carries on; the style so far is {plan.folder / 'latest.model'}.")
        return 130
    say(f"Wrote {plan.model}. Paint with: -m {plan.model}")
    return 0
