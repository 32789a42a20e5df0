# The binding of `Kernel`, of the thin explicit layer and of exchange with other libraries.
