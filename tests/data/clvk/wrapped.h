float wrapped(float x, float y);
float fmodf(float x, float y);
