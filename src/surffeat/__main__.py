"""`python -m surffeat` is the `surffeat` command."""

from surffeat.cli import main

if __name__ == "__main__":
    main(prog_name="surffeat")
