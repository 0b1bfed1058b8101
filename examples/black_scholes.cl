// The prices of European call and put options, by the formula of Black and Scholes.

// Returns the probability that a standard normal variable is less than x.
float normal_distribution(float x) { return 0.5f * erfc(-x * M_SQRT1_2_F); }

kernel void prices(global float2 *call_and_put, global const float *spot,
                   global const float *strike, global const float *years, float rate,
                   float volatility) {
    size_t i = get_global_id(0);
    float spread = volatility * sqrt(years[i]);
    float d1 = (log(spot[i] / strike[i]) + rate * years[i]) / spread + 0.5f * spread;
    float d2 = d1 - spread;
    float discounted = strike[i] * exp(-rate * years[i]);
    float call = spot[i] * normal_distribution(d1) - discounted * normal_distribution(d2);
    float put = discounted * normal_distribution(-d2) - spot[i] * normal_distribution(-d1);
    call_and_put[i] = (float2)(call, put);
}
