// Nanoseconds a row for the least that a histogram can do: one addition, at a known index, in cache.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <random>

int main() {
  constexpr int kRows = 8000, kCells = 1024, kPasses = 10000;
  static uint16_t index[kRows];
  static uint32_t table[kCells];
  std::mt19937 random;
  for (uint16_t& cell : index) cell = random() % kCells;
  double best = 1e9;
  for (int attempt = 0; attempt < 10; ++attempt) {
    const auto began = std::chrono::steady_clock::now();
    for (int pass = 0; pass < kPasses; ++pass) {
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row) ++table[index[row]];
      asm volatile("" : : "r"(table) : "memory");
    }
    const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - began;
    best = std::min(best, taken.count() / kRows / kPasses);
  }
  std::printf("%.2f ns a row\n", best);
}
