/* Declares the interface between the generated loops and the hand-written C that runs them. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { MAX_ARRAYS = 12, MAX_STAGED_INPUTS = 2, MAX_SETTINGS = 64, MAX_INSTRUCTION_SETS = 3 };

/* The arrays are the inputs, then the outputs. */
#define LOOP(name) void name(size_t count, char *const *arrays, const uint64_t *settings)

struct loop {
    LOOP((*run));
    size_t step; /* count is a multiple of this power of two */
};

/* The loops of the graph that has this key. The index ends with a null key. */
struct entry {
    const char *key;
    struct loop loops[MAX_INSTRUCTION_SETS];
};
extern const struct entry sf_index[];

/* A staged kernel has two loops. Each writes one more array, of bytes that mark the cases which it
   is unsure of. The first loop's go to the second, and the second's go to `settle` if there is one. */
struct kernel {
    const struct loop *loop;
    int is_staged;
    void (*settle)(char *const *one_case);
    int inputs, arrays;
    int sizes[MAX_ARRAYS];
    uint64_t settings[MAX_SETTINGS];
};

int sf_best_instruction_set(void);
const struct loop *sf_find(const char *key, int instruction_set);
void sf_run(const struct kernel *kernel, size_t count, char *const *arrays, const ptrdiff_t *strides);
extern int sf_threads;
