/* A libFuzzer target: the reader stays inside its buffers, and reads back what the writer makes. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void sf_write_hex(char *, size_t, const void *, int, size_t, int);
size_t sf_read_hex(const char *, size_t *, size_t, void *const *, const int *, int, size_t, size_t);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    if (length < 2) return 0;
    const int size = 1 << (data[0] & 3), sizes[] = {size, size}, count = 1 + (data[0] >> 2 & 1);
    const size_t rows = 1 + (data[0] >> 5);
    char *text = malloc(length);
    memcpy(text, data + 1, length - 1);
    text[length - 1] = '\n';
    void *columns[] = {malloc(rows * size), malloc(rows * size)};
    size_t offset = 0;
    const size_t read = sf_read_hex(text, &offset, length, columns, sizes, count, 0, rows);
    if (read > rows || offset > length || (offset && text[offset - 1] != '\n')) abort();

    const size_t stride = 2 * size + 1;
    char *written = memset(malloc(read * stride + 1), '\n', read * stride);
    sf_write_hex(written, stride, columns[0], size, read, data[0] >> 3 & 1);
    offset = 0;
    if (sf_read_hex(written, &offset, read * stride, columns + 1, sizes, 1, 0, rows) != read) abort();
    if (memcmp(columns[0], columns[1], read * size)) abort();
    free(text), free(written), free(columns[0]), free(columns[1]);
    return 0;
}
