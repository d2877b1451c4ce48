"""Fuzz the hint parser with libFuzzer and AddressSanitizer, in a single-user backend."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from test.sanitize import preload
from tools.server import OWNER, ROOT, bare_installation, configured, empty_server

# Edges; with fewer, the fuzzer is not being guided.
LEAST_COVERAGE = 200


def runtime(name: str) -> str:
    directory = subprocess.check_output(["clang", "-print-runtime-dir"], text=True).strip()
    return str(next(Path(directory).glob(f"libclang_rt.{name}")))


def build(pg_config: str, library: Path) -> None:
    command = ["clang", "-shared", "-fPIC", "-g", "-O1", "-fwrapv", "-fno-strict-aliasing", "-D_GNU_SOURCE", "-w"]
    command += ["-fsanitize=address,fuzzer-no-link", "-shared-libasan", f"-I{ROOT}/src", "-o", str(library)]
    command += ["-isystem", configured(pg_config, "includedir-server")]
    command += map(str, [*ROOT.glob("src/hint/*.c"), ROOT / "src/settings.c", ROOT / "test/fuzz_target/fuzz_hints.c"])
    subprocess.run([*command, runtime("fuzzer_no_main-x86_64.a"), "-lstdc++", "-Wl,-Bsymbolic"], check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=300)
    seconds = parser.parse_args().seconds

    with bare_installation() as installed, empty_server(installed) as pg:
        pg.initialize()
        build(installed.pg_config, pg.home / "fuzz.so")
        tests = "".join(path.read_text() for path in ROOT.glob("sql/hint_*.sql"))
        for number, line in enumerate(re.findall(r"^.*(?:/\*\+|skewjoin\.hints).*$", tests, re.M)):
            (pg.data / "corpus").mkdir(exist_ok=True)
            (pg.data / "corpus").chmod(0o777)
            (pg.data / "corpus" / str(number)).write_text(line)

        script = (
            f"CREATE FUNCTION fuzz(text, text, text, text) RETURNS int "
            f"LANGUAGE c AS '{pg.home}/fuzz.so', 'fuzz_hints'\n"
            f"SELECT fuzz('fuzz', 'corpus', '-max_total_time={seconds}', '-timeout=5')\n"
        )
        done = subprocess.run(
            [installed.program("postgres"), "--single", "-D", str(pg.data), "-c", "log_min_messages=error", "postgres"],
            input=script,
            user=OWNER,
            cwd=pg.home,
            env={
                "LD_PRELOAD": preload(["clang", "-fPIC", "-shared-libasan"], runtime("asan-x86_64.so"), pg.home),
                "ASAN_OPTIONS": "detect_leaks=0:use_sigaltstack=0",
            },
            capture_output=True,
            text=True,
            errors="replace",
        )
    finished = re.search(r"^#\d+\s+DONE\s+cov: (\d+).*", done.stderr, re.M)
    print(finished[0] if finished else done.stderr[-6000:])
    return int(not finished or int(finished[1]) < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
