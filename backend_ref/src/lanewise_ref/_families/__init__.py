"""One module for each of core's families of operators. Importing one registers its functions."""
