// The runtimes keep far more than the 10 bytes that `main` does.
#include <ctime>
#include <iostream>
#include <thread>

static char *volatile kept;

int main()
{
    kept = new char[10];
    std::time_t now = 0;
    std::thread([&now] { std::cout << std::localtime(&now)->tm_year << '\n'; }).join();
}
