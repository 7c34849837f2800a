"""Look at a dataset: the viewer (`server`), exports (`export`) and the dataset report (`report`)."""
