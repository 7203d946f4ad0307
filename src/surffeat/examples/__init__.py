"""Three surface networks in plain PyTorch, their data sets, and a harness: `python -m surffeat.examples --help`."""

from surffeat._extras import require

require("torch", extra="torch", purpose="surffeat.examples")
