/* Converts columns of bit patterns to and from lines of hexadecimal text. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define EACH_BYTE(value) (0x0101010101010101u * (value))

enum { RUN_BYTES = 1 << 14, SHORT_RUN = 8 }; /* a run of lines stays in cache for all its columns */
enum { LONGEST_COMMENT = 1 << 10 };

static uint64_t first_byte_highest(uint64_t bytes) {
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? __builtin_bswap64(bytes) : bytes;
}

static uint64_t get(const void *column, size_t row, int size) {
    switch (size) {
    case 1: return ((const uint8_t *)column)[row];
    case 2: return ((const uint16_t *)column)[row];
    case 4: return ((const uint32_t *)column)[row];
    default: return ((const uint64_t *)column)[row];
    }
}

static void put(void *column, size_t row, int size, uint64_t value) {
    switch (size) {
    case 1: ((uint8_t *)column)[row] = value; break;
    case 2: ((uint16_t *)column)[row] = value; break;
    case 4: ((uint32_t *)column)[row] = value; break;
    default: ((uint64_t *)column)[row] = value;
    }
}

static uint64_t eight_digits(uint32_t value, int upper) {
    uint64_t nibbles = value;
    nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
    nibbles = (nibbles | nibbles << 4) & EACH_BYTE(0x0f);
    const uint64_t letters = (nibbles + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);
    return first_byte_highest(nibbles + EACH_BYTE('0') + letters * ((upper ? 'A' : 'a') - '9' - 1));
}

/* Writes one column's digits into lines that are `stride` bytes apart. */
void sf_write_hex(char *text, size_t stride, const void *column, int size, size_t rows, int upper) {
    for (size_t row = 0; row < rows; row++, text += stride) {
        const uint64_t value = get(column, row, size), low = eight_digits(value, upper);
        switch (size) {
        case 1: memcpy(text, (const char *)&low + 6, 2); break;
        case 2: memcpy(text, (const char *)&low + 4, 4); break;
        case 4: memcpy(text, &low, 8); break;
        default: memcpy(text, (uint64_t[]){eight_digits(value >> 32, upper), low}, 16);
        }
    }
}

/* Holds one more than each digit's value. A branch on letters would be mispredicted. */
static const int8_t digit_values[256] = {
    ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
    ['A'] = 11, 12, 13, 14, 15, 16,
    ['a'] = 11, 12, 13, 14, 15, 16,
};

/* Sets the top bit of each byte that lies in the range. A byte past ASCII can upset the next. */
static uint64_t within(uint64_t bytes, int least, int most) {
    return (bytes + EACH_BYTE(0x80 - least)) & ~(bytes + EACH_BYTE(0x7f - most));
}

static uint64_t eight_bytes(const char *text) {
    uint64_t bytes;
    memcpy(&bytes, text, 8);
    return bytes;
}

static int are_digits(uint64_t bytes) {
    const uint64_t digits = within(bytes, '0', '9') | within(bytes | EACH_BYTE(0x20), 'a', 'f');
    return (digits & ~bytes & EACH_BYTE(0x80)) == EACH_BYTE(0x80);
}

/* Returns the value of eight hexadecimal digits. Any other byte spoils only its own place. */
static uint32_t eight_digits_value(uint64_t bytes) {
    const uint64_t letters = bytes >> 6 & EACH_BYTE(1);
    uint64_t value = first_byte_highest((bytes + letters * 9) & EACH_BYTE(0x0f));
    value = (value | value >> 4) & 0x00ff00ff00ff00ff;
    value = (value | value >> 8) & 0x0000ffff0000ffff;
    return value | value >> 16;
}

static int is_delimiter(char c) { return c == '\t' || c == ',' || c == ';'; }
static int is_separator(char c) { return c == ' ' || is_delimiter(c); }

/* Skips a comment, if one starts here. It stops early in any that the caller might refuse. */
static const char *past_comment(const char *at) {
    if (at[0] != '#' && (at[0] != '/' || at[1] != '/')) return at;
    for (int left = LONGEST_COMMENT; left && *at && *at != '\r' && *at != '\n'; left--) at++;
    return at;
}

/* Where a field's digits start in the text, and how many they are. */
struct field {
    const char *start;
    int digits;
};

/* Reads a line into `row`, notes its `fields`, and returns where the next line starts, or NULL. */
static const char *read_line(const char *at, const char *end, void *const *columns,
                             const int *sizes, int count, size_t row, struct field *fields) {
    int line_is_prefixed = 0;
    for (int k = 0; k < count; k++) {
        if (k && !is_separator(*at)) return NULL;
        /* A second delimiter may mark an empty cell. */
        for (int delimiters = !k; is_separator(*at); at++)
            if ((delimiters += is_delimiter(*at)) > 1) return NULL;
        const int prefixed = at[0] == '0' && (at[1] | 0x20) == 'x';
        if (prefixed) at += 2, line_is_prefixed |= !k;
        const char *start = at;
        uint64_t value = 0;
        int64_t part;
        for (int wanted = sizes[k]; wanted >= 4 && end - at >= 8; wanted -= 4) {
            if (!are_digits(eight_bytes(at))) break;
            value = value << 32 | eight_digits_value(eight_bytes(at)), at += 8;
        }
        while (at - start < 2 * sizes[k] && (part = digit_values[(unsigned char)*at] - 1) >= 0)
            value = value << 4 | part, at++;
        if (at == start) return NULL;
        /* A simulator's 0x12 is four digits, of which one is unknown. */
        if (prefixed && !line_is_prefixed && at - start == 2 * sizes[k] - 2) return NULL;
        put(columns[k], row, sizes[k], value);
        fields[k] = (struct field){start, at - start};
    }
    while (is_separator(*at)) at++;
    at = past_comment(at);
    while (is_separator(*at) || *at == '\r') at++;
    return *at == '\n' ? at + 1 : NULL;
}

typedef uint8_t block __attribute__((vector_size(16)));

static block block_at(const char *text) {
    block bytes;
    memcpy(&bytes, text, sizeof bytes);
    return bytes;
}

static block digits_in(block bytes) {
    return (block)((bytes - '0' < 10) | ((bytes | 0x20) - 'a' < 6));
}

/* Returns how many lines from `at` on differ from the line before only in the values of their
   digits. It counts whole blocks, and so leaves the last bytes of the text alone. */
static size_t count_alike(const char *at, const char *end, size_t length) {
    const char *next = at;
    for (; end - next > (ptrdiff_t)(2 * sizeof(block)); next += sizeof(block)) {
        const block now = block_at(next), before = block_at(next - length);
        /* The zero of 0x is no digit of a number. */
        const block is_prefix = (block)((block_at(next + 1) | 0x20) == 'x');
        const block alike = (block)(now == before) | (digits_in(now) & digits_in(before) & ~is_prefix);
        uint64_t halves[2];
        memcpy(halves, &alike, sizeof alike);
        if (~(halves[0] & halves[1])) break;
    }
    return (next - at) / length;
}

/* Reads a field of known digits in `rows` lines. It may look at 7 bytes past the last digit. */
static inline __attribute__((always_inline)) void read_column(
    struct field field, size_t stride, void *column, int size, size_t row, size_t rows) {
    for (const size_t end = row + rows; row < end; row++, field.start += stride) {
        uint64_t value = eight_digits_value(eight_bytes(field.start));
        if (field.digits > 8) value = value << 32 | eight_digits_value(eight_bytes(field.start + 8));
        put(column, row, size, value >> 4 * (-field.digits & 7));
    }
}

/* Reads plain lines of `count` fields, from `row` on and short of `rows`, and stops before any
   other line. The text ends in a newline. Returns the next row, and moves *offset past the lines. */
size_t sf_read_hex(const char *text, size_t *offset, size_t length, void *const *columns,
                   const int *sizes, int count, size_t row, size_t rows) {
    const char *at = text + *offset, *end = text + length, *next;
    struct field fields[count];
    size_t pause = 0, next_try = row;
    while (row < rows && at < end && (next = read_line(at, end, columns, sizes, count, row, fields))) {
        const size_t stride = next - at;
        at = next, row++;
        if (row < next_try) continue;
        /* Most files have lines of one shape, which are quicker to read a column at a time. */
        size_t alike = count_alike(at, end - at > RUN_BYTES ? at + RUN_BYTES : end, stride);
        if (alike > rows - row) alike = rows - row;
        for (int k = 0; k < count && alike; k++) {
            fields[k].start += stride;
#define READ(SIZE) case SIZE: read_column(fields[k], stride, columns[k], SIZE, row, alike); break
            switch (sizes[k]) { READ(1); READ(2); READ(4); READ(8); }
        }
        at += alike * stride, row += alike;
        pause = alike < SHORT_RUN ? 2 * pause + 1 : 0; /* ragged lines are tried ever less often */
        next_try = row + pause;
    }
    *offset = at - text;
    return row;
}
