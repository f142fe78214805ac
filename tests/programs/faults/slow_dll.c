/* Given as a DLL, it makes an inspection keep the job stopped for long. It says so with a file named "held". */
#include <fcntl.h>
#include <unistd.h>

__attribute__((constructor)) static void dawdle(void)
{
    close(creat("held", 0600));
    usleep(100000);
}
