"""One module a command. Each imports the part it calls only when it runs."""
