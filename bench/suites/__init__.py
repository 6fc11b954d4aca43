"""Each module here is a suite, named as its file is, with a function `run(bench: Bench)`."""
