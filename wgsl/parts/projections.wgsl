// The query, key and value projections: [token, STRIDE].

var<storage> projections: array<vec4f>;
