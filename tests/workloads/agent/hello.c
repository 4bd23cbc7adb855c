/* Needs only the C library itself, and no header or start file, so it builds for 32 bits too. */
int puts(const char *text);
void exit(int status);
void _start(void);

__attribute__((force_align_arg_pointer)) void _start(void)
{
    puts("hello");
    exit(3);
}
