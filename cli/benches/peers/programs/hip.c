// HIP's side.

static void first_result(void) {
    static float host[2][FIRST_COUNT];
    float a = 3, *x, *y;
    fill_first(host[0], host[1]);
    OK(hipMalloc(&x, sizeof *host));
    OK(hipMalloc(&y, sizeof *host));
    OK(hipMemcpy(x, host[0], sizeof *host, TO_DEVICE));
    OK(hipMemcpy(y, host[1], sizeof *host, TO_DEVICE));
    OK(hipModuleLaunchKernel(kernel("saxpy"), FIRST_COUNT / 256, 1, 1, 256, 1, 1, 0, NULL, (void *[]){&a, &x, &y}, NULL));
    OK(hipMemcpy(host[1], y, sizeof *host, TO_HOST));
    end_with_first(host[1]);
}

int main(int count, char **arguments) {
    size_t file_size;
    OK(hipModuleLoadData(&module, read_file((words = arguments)[3], &file_size)));
    if (WANTS("first result")) first_result();

    void *add = kernel("add"), *x, *y;
    OK(hipMalloc(&x, 4 << 20));
    OK(hipMalloc(&y, 4 << 20));
#define ADD OK(hipModuleLaunchKernel(add, 1, 1, 1, 64, 1, 1, 0, NULL, (void *[]){&x, &y}, NULL))
#define FINISH OK(hipStreamSynchronize(NULL))
    if (WANTS("launch")) MEASURE(BATCH, ADD, FINISH);
    if (WANTS("launch and wait")) MEASURE(BATCH, ADD; FINISH, );
    if (WANTS("copy")) MEASURE(1, OK(hipMemcpy(y, x, 4 << 20, ON_DEVICE)); FINISH, );
    if (WANTS("fill")) MEASURE(1, OK(hipMemset(y, 1, 4 << 20)); FINISH, );

    size_t sizes[] = {SIZES};
    for (size_t n = 0, size; n < COUNT(sizes); n++) {
        if (size = sizes[n], !WANTS("upload %zu", size) && !WANTS("download %zu", size)) continue;
        void *host = memset(malloc(size), 1, size);
        OK(hipMalloc(&x, size));
        if (WANTS("upload %zu", size)) MEASURE(1, OK(hipMemcpy(x, host, size, TO_DEVICE)), FINISH);
        if (WANTS("download %zu", size)) MEASURE(1, OK(hipMemcpy(host, x, size, TO_HOST)), FINISH);
        OK(hipFree(x));
    }
}
