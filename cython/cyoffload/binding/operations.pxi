# The binding of the ready-made operations.
