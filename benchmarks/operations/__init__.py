"""The operations of the .pxd against NumPy."""
