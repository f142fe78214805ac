/* Given as a DLL, it makes an inspection keep the job stopped for long. It then creates the file "held". */
#include <fcntl.h>
#include <unistd.h>

__attribute__((constructor)) static void delay(void)
{
    close(creat("held", 0600));
    usleep(100000);
}
