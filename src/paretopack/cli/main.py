"""The commands and their arguments. Each imports its work when it runs, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from paretopack import __version__
from paretopack.base import console, interrupts, streams
from paretopack.base.errors import InputError, ParetopackError, in_words
from paretopack.cli.configs import Configs, Settings, apart_from_snakemakes, layers_of
from paretopack.simulator.faults import AILMENTS, CHEATS, FAULTS

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
Bundle = Annotated[Path, typer.Argument(help="A bundle.tar.gz, with its .sig beside it.")]
Signer = Annotated[Path | None, typer.Option(help="The public key that you trust, or an allowed_signers file.")]
Data = Annotated[list[Path] | None, typer.Option(help="A file or folder with what the bundle leaves out. Repeatable.")]
AsJson = Annotated[bool, typer.Option("--json", help="For programs.")]


def _version(asked: bool) -> None:
    if asked:
        print(f"paretopack {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Turn a model's endpoint into a measured Pareto curve and a signed MLPerf Endpoints submission."""


@app.command()
def init(
    url: Annotated[str | None, typer.Argument(help="The endpoint, such as http://127.0.0.1:8000.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="In place of a URL: a config for the simulator.")] = False,
    model: Annotated[str | None, typer.Option(help="The served model, where there are several.")] = None,
    api_key_env: Annotated[str | None, typer.Option(help="The variable that holds the API key.")] = None,
    api: Annotated[str | None, typer.Option(help="Try only this API, where the endpoint speaks several.")] = None,
    proxy: Annotated[str | None, typer.Option(help="Such as 'http://user:${PASSWORD}@proxy:3128'.")] = None,
    ca_file: Annotated[str | None, typer.Option(help="PEM certificates of a private CA.")] = None,
    tokenizer: Annotated[str | None, typer.Option(help="A Hugging Face model, a folder, or `server`.")] = None,
    output: Annotated[Path, typer.Option(help="The file to write.")] = Path("sut.yaml"),
) -> None:
    """Probe an endpoint and write a commented sut.yaml."""
    from paretopack.cli.demo import write_demo
    from paretopack.cli.init import write_config

    if demo == bool(url):
        raise InputError("Give the endpoint's URL, or --demo for the simulator.")
    if output.exists():
        raise InputError(f"{output} exists already. Remove it, or choose another name with --output.")
    if url:
        write_config(url, model, api_key_env, tokenizer, output, api=api, proxy=proxy, ca_file=ca_file)
    else:
        write_demo(output)


@app.command()
def plan(configs: Configs, settings: Settings = None, as_json: AsJson = False) -> None:
    """Show the points, what is kept, and what will be measured and why. Sends no load."""
    from paretopack.cli.plan import show_plan

    raise typer.Exit(show_plan(layers_of(configs, settings), as_json=as_json))


@app.command()
def run(
    words: Annotated[list[str], typer.Argument(metavar="SUT.YAML... [-- SNAKEMAKE OPTIONS]")],
    settings: Settings = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Make each point a Slurm job.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Only try each start command, with a little load.")] = False,
    points: Annotated[list[str] | None, typer.Option(metavar="1,64", help="Measure only these now.")] = None,
) -> None:
    """Run the whole pipeline, from any folder."""
    from paretopack.cli.run import become_snakemake

    become_snakemake(*apart_from_snakemakes(words, settings), slurm=slurm, quick=quick, points=points)


@app.command()
def tune(
    words: Annotated[list[str], typer.Argument(metavar="SUT.YAML... [-- SNAKEMAKE OPTIONS]")],
    settings: Settings = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Try settings side by side, in Slurm jobs.")] = False,
    as_json: AsJson = False,
) -> None:
    """Try the settings under `tune` in short trials, and write the best curve to sut.tuned.yaml."""
    from paretopack.cli import tune as work

    work.tune(*apart_from_snakemakes(words, settings), slurm=slurm, as_json=as_json)


@app.command()
def status(configs: Configs, settings: Settings = None, as_json: AsJson = False) -> None:
    """Show how far the points have come. It works from any terminal, and disturbs no run."""
    from paretopack.cli.status import show_status

    show_status(layers_of(configs, settings), as_json=as_json)


@app.command()
def clean(
    configs: Configs,
    settings: Settings = None,
    runs: Annotated[
        list[str] | None, typer.Option("--run", metavar="KEY/TRY", help="Also remove this run. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only list what can go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before a run is removed.")] = False,
) -> None:
    """Remove derived files and earlier bundles, and list the runs that serve no point. A run goes only when named."""
    from paretopack.cli import clean as work
    from paretopack.pipeline.startup import plan_to_run

    work.clean(plan_to_run(layers_of(configs, settings)), runs or [], dry_run=dry_run, yes=yes)


@app.command()
def inspect(
    path: Annotated[Path, typer.Argument(help="A bundle, an official tree, a point, a run, or another tool's JSON.")],
    tokenizer: Annotated[str | None, typer.Option(help="Count a run's tokens again: a folder or a model.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the figures of a result. Exits 1 where a run is invalid."""
    from paretopack.cli.inspect import show_results

    raise typer.Exit(show_results(path, tokenizer, as_json=as_json))


@app.command()
def compare(
    paths: Annotated[
        list[Path], typer.Argument(help="Bundles, output folders, official trees, and other tools' JSON.")
    ],
    output: Annotated[Path, typer.Option(help="The report to write.")] = Path("comparison.html"),
    signer: Annotated[
        list[Path] | None, typer.Option(help="A key that you trust, or a file of them. Repeatable.")
    ] = None,
) -> None:
    """Write one report over several results. Exits 1 where a signature or a digest fails."""
    from paretopack.cli import compare as work

    raise typer.Exit(work.compare(paths, signer or [], output))


@app.command()
def diff(
    a: Annotated[Path, typer.Argument(help="The baseline: anything that `compare` takes.")],
    b: Annotated[Path, typer.Argument(help="The result that is judged.")],
    margin: Annotated[str, typer.Option(metavar="5%", help="A smaller change counts as the same.")] = "5%",
    output: Annotated[list[Path] | None, typer.Option(help="Also write this .md or .html file. Repeatable.")] = None,
    signer: Annotated[list[Path] | None, typer.Option(help="Demand a signature by this key. Repeatable.")] = None,
    data: Data = None,
    anyway: Annotated[bool, typer.Option("--anyway", help="Judge unlike workloads too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say whether B is better than A, the same, worse, or unclear. Exits 1 on worse."""
    from paretopack.cli.diff import show_diff

    raise typer.Exit(show_diff((a, b), margin, output or [], signer or [], data or [], as_json=as_json, anyway=anyway))


@app.command()
def verify(
    bundle: Bundle,
    signer: Signer = None,
    data: Data = None,
    as_json: AsJson = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 also where anything is unchecked.")] = False,
) -> None:
    """Check a bundle's signature, and recompute its figures. Exits 3 where all holds but no signer was given."""
    from paretopack.cli import trust

    raise typer.Exit(trust.verify(bundle, signer, data or [], as_json=as_json, strict=strict))


@app.command()
def reproduce(
    bundle: Bundle,
    signer: Signer = None,
    endpoint: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Your endpoint. Repeat for several.")
    ] = None,
    output: Annotated[Path, typer.Option(help="A new folder, or that of a reproduction to resume.")] = Path(
        "reproduced"
    ),
    points: Annotated[list[str] | None, typer.Option(metavar="1,64", help="Only these concurrencies.")] = None,
    model: Annotated[str | None, typer.Option(help="The name that your endpoint serves.")] = None,
    api_key_env: Annotated[str | None, typer.Option(help="The variable that holds your API key.")] = None,
    same_system: Annotated[bool, typer.Option("--same-system", help="Allow 5%, and not 10%.")] = False,
    additions: Annotated[
        Path | None, typer.Option("--with", help="YAML with your own server, client and so on.")
    ] = None,
    data: Data = None,
    commands: Annotated[bool, typer.Option("--list-commands", help="Only show what --trust-bundle would run.")] = False,
    trust: Annotated[bool, typer.Option("--trust-bundle", help="Let the bundle's commands run.")] = False,
) -> None:
    """Verify a bundle, measure it again with the same requests, and compare. Exits 1 outside the margins."""
    from paretopack.audit.reproduce.config import Wishes
    from paretopack.cli import reproduce as work

    if commands:
        work.list_commands(bundle, signer, data or [])
        return
    wishes = Wishes(endpoint or [], model, api_key_env, work.parse_points(points or []), trust, additions)
    raise typer.Exit(work.reproduce(bundle, signer, output, wishes, data or [], same_system))


@app.command()
def sign(
    bundle: Annotated[Path, typer.Argument(help="A bundle.tar.gz, as the target `unsigned` leaves it.")],
    key: Annotated[Path | None, typer.Option(help="A private key, or the .pub of one in ssh-agent.")] = None,
    passphrase_env: Annotated[str | None, typer.Option(help="The variable that holds the key's passphrase.")] = None,
    data: Data = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask, on a terminal.")] = False,
    not_secret: Annotated[
        list[str] | None, typer.Option(metavar="MARK", help="A false alarm of the scan for secrets. Repeatable.")
    ] = None,
) -> None:
    """Check a bundle, show what it claims, and sign it."""
    from paretopack.cli import trust

    raise typer.Exit(trust.sign(bundle, key, passphrase_env, data or [], not_secret or [], yes=yes))


@app.command()
def keygen(
    path: Annotated[Path | None, typer.Argument(help="Where to write it. Absent: this user's default key.")] = None,
) -> None:
    """Make an Ed25519 signing key, in OpenSSH's format."""
    from paretopack.cli.trust import make_key

    make_key(path)


@app.command()
def simulate(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: str = "127.0.0.1",
    model: Annotated[str, typer.Option(help="The name to serve.")] = "simulated-model",
    max_batch: Annotated[int, typer.Option(min=1, help="Requests beyond this many wait.")] = 48,
    step_ms: Annotated[float, typer.Option(min=0, help="The time of a step, in which each gets a token.")] = 4.0,
    sequence_ms: Annotated[float, typer.Option(min=0, help="Added to a step for each request in it.")] = 0.25,
    api_key_env: Annotated[str | None, typer.Option(help="Demand the key in this variable.")] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=N]",
            help=f"Misbehave at every Nth request: {', '.join(FAULTS)}. Or from the Nth on: {', '.join(AILMENTS)}.",
        ),
    ] = None,
    cheat: Annotated[list[str] | None, typer.Option(help=f"For the audit tests: {', '.join(CHEATS)}.")] = None,
    prefix_cache: Annotated[bool, typer.Option("--prefix-cache", help="Skip the prefill of a known start.")] = False,
) -> None:
    """Serve a simulated endpoint. No model runs."""
    import asyncio

    from paretopack.base import secrets
    from paretopack.simulator.batcher import Speed
    from paretopack.simulator.faults import parse_cheats, parse_faults
    from paretopack.simulator.server import Simulator

    speed = Speed(step_ms=step_ms, sequence_ms=sequence_ms, max_batch=max_batch)
    simulator = Simulator(model, speed, parse_faults(fault or []), secrets.read(api_key_env) if api_key_env else None)
    simulator.cheats, simulator.prefix_cache = parse_cheats(cheat or []), prefix_cache
    shown = f"[{host}]" if ":" in host else host
    asyncio.run(simulator.serve(host, port, lambda bound: print(f"Simulating at http://{shown}:{bound}", flush=True)))


def main() -> None:
    streams.tolerate_failures()
    console.tolerate_any_locale()
    with interrupts.ending_plainly():
        status = _status()
    if lost := streams.why_output_was_lost():
        console.say(lost)
    sys.exit(status or int(bool(lost)))


def _status() -> int | str | None:
    try:
        app(prog_name="paretopack")
    except SystemExit as ending:
        return ending.code
    except ParetopackError as error:
        console.say(str(error))
        return error.exit_code
    except OSError as error:
        console.say(in_words(error) if _has_folder() else "The current folder no longer exists. Change to another.")
        return 1
    return 0


def _has_folder() -> bool:
    try:
        return Path.cwd().is_dir()
    except OSError:
        return False
