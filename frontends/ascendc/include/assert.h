// Stands in for the C library's, because a kernel's assert may take a format and its values too.
// As that header does, it has no guard.
#undef assert
#ifdef NDEBUG
#define assert(...) static_cast<void>(0)
#else
#define assert(...) ascendc_assert(__VA_ARGS__)
#endif
