#include "tests/unit/sample.h"

static void a_published_file_reads_back_bit_for_bit(void) {
    const size_t counts[] = {0, 1, 2000}; /* the last needs several chunks */
    for (size_t k = 0; k < COUNT_OF(counts); k++) {
        Output *output = sample_begin("out.h5", OUTPUT_OVERWRITE, counts[k], 1e9);
        sample_solve(output, 0, counts[k]);
        CHECK(sample_solved("out.h5") == counts[k]);
        sample_publish(output);
        Results read = sample_load("out.h5");
        CHECK(sample_same(&read, output_results(output)) && !read.unpublished);
        results_free(&read);
        output_close(output);
        CHECK(access("out.h5.journal", F_OK) != 0 && access("out.h5.lock", F_OK) != 0);
    }
}

int main(void) {
    RUN_IN_SCRATCH(a_published_file_reads_back_bit_for_bit);
}
