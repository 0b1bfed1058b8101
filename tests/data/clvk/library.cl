float wrapped(float x, float y) { return fmod(x, y); }
// This has the name of C's function, and is not it.
float fmodf(float x, float y) { return x; }
