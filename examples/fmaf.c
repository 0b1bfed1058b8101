/* The product is exact in binary64, but the sum is then rounded twice. */
float my_fmaf(float a, float b, float c) { return (double)a * b + c; }
