// One step of many driven pendulums. Each has an angle, kept within half a turn, and a speed.
#define TURN 6.28318531f

// Bhaskara's approximation of the sine, for an angle within half a turn.
static float sine(float x)
{
    float arch = fabs(x) * (0.5f * TURN - fabs(x));
    return copysign(16.0f * arch / (1.25f * TURN * TURN - 4.0f * arch), x);
}

kernel void swing(global float2 *state, global const float *torque, float dt)
{
    size_t i = get_global_id(0);
    float speed = state[i].y, angle = state[i].x + dt * speed;
    angle = __builtin_fmodf(angle, TURN);  // frem, as SPIR-V's OpFRem is translated
    if (fabs(angle) > 0.5f * TURN)
        angle -= copysign(TURN, angle);
    state[i] = (float2)(angle, speed + dt * (torque[i] - 9.81f * sine(angle)));
}
