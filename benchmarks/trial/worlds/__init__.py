"""Each module here is one world, named after its file, and defines `WORLD`."""
