// Loads two plug-ins with different builds of weft. Arguments: local or global, a plug-in for AVX2, and one for SSE2.
#include <dlfcn.h>

#include <cstdio>
#include <string_view>

int main(int, char** arguments) {
  const int scope = std::string_view(arguments[1]) == "global" ? RTLD_GLOBAL : RTLD_LOCAL;
  for (int round = 0; round < 2; ++round) {
    void* const wide = dlopen(arguments[2], RTLD_NOW | scope);
    void* const plain = dlopen(arguments[3], RTLD_NOW | scope);
    if (wide == nullptr || plain == nullptr) return std::puts(dlerror()), 1;  // NOLINT(concurrency-mt-unsafe)
    const auto call = [](void* plugin) { return reinterpret_cast<float (*)(float)>(dlsym(plugin, "scaled_sum"))(1); };
    try {
      if (__builtin_cpu_supports("avx2") && call(wide) != 200) return 2;
      if (call(plain) != 300) return 3;
    } catch (...) {
      return 4;
    }
    dlclose(wide);
    dlclose(plain);
  }
}
