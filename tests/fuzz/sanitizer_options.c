/* How AddressSanitizer behaves in both fuzzers. */
const char *__asan_default_options(void);

/* A few bytes may rightly ask for a large tensor. Refusing it keeps each input quick. */
const char *__asan_default_options(void) {
    return "allocator_may_return_null=1:max_allocation_size_mb=32:quarantine_size_mb=32:"
           "malloc_context_size=4";
}
