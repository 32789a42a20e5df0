# The binding of `Array`.
