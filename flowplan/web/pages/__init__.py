"""Each module is one part of the workbench, and has a `section`."""
