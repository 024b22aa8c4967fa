/* The parent: reads a document, lays it out, and starts render.exe. Built by MinGW gcc, with DWARF. */
#include <windows.h>

#define REAL __attribute__((noinline, noclone, noipa))

unsigned char document[4096];
int line_starts[256];

static inline int is_space(unsigned char c)
{
    return c == ' ' || c == '\t' || c == '\n';
}

static inline unsigned hash_step(unsigned hash, unsigned char c)
{
    return (hash ^ c) * 16777619u;
}

REAL unsigned parse_token(const unsigned char *text, int length)
{
    unsigned hash = 2166136261u;
    for (int i = 0; i < length && !is_space(text[i]); i++)
        hash = hash_step(hash, text[i]);
    return hash;
}

REAL unsigned parse_document(int length)
{
    unsigned sum = 0;
    for (int at = 0; at < length; at += 8)
        sum += parse_token(document + at, length - at);
    return sum;
}

REAL static int measure_text(int from, int to)
{
    int width = 0;
    for (int i = from; i < to; i++)
        width += is_space(document[i]) ? 3 : 7;
    return width;
}

REAL int layout_page(int depth, int length)
{
    if (depth == 0)
        return measure_text(0, length);
    line_starts[depth] = layout_page(depth - 1, length / 2);
    return line_starts[depth] + measure_text(length / 2, length);
}

REAL DWORD WINAPI run_renderer(void *command)
{
    static STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    if (!CreateProcessA(NULL, command, NULL, NULL, FALSE, 0, NULL, NULL, &startup, &child))
        return 1;
    WaitForSingleObject(child.hProcess, INFINITE);
    return 0;
}

REAL void viewer_main(void)
{
    static char command[] = "render.exe";
    unsigned result = parse_document(sizeof document);
    result += layout_page(4, sizeof document);
    result += run_renderer(command);
    ExitProcess(result & 1);
}
