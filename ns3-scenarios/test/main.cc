// Runs every test, or those whose name contains the argument.

#include <iostream>

#include "check.h"

int main(int argc, char** argv) {
    int passed = 0;
    int failed = 0;
    for (const auto& [name, test] : v2xgym::test::Tests()) {
        if (argc > 1 && name.find(argv[1]) == std::string::npos) {
            continue;
        }
        auto& notes = v2xgym::test::Notes();
        notes.str("");
        try {
            test();
            if (argc > 1) {
                std::cout << notes.str();
            }
            ++passed;
        } catch (const std::exception& error) {
            std::cout << notes.str() << "FAILED " << name << ", " << error.what() << '\n';
            ++failed;
        }
    }
    std::cout << "C++: " << passed << " passed, " << failed << " failed\n";
    return failed > 0 || passed == 0 ? 1 : 0;
}
