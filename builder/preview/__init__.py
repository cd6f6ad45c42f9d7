"""The live preview: one thread rebuilds, one watches the files, and one answers the browser."""
