package vectors

// Dims is the number of dimensions of every vector.
const Dims = 192
