// Rank 1 of two ends in the way that the argument names, while rank 0 would go on for ever. ending.cmake runs it.
#include <csignal>
#include <cstdio>
#include <future>
#include <string>
#include <weft/mesh.hpp>

int main(int, char** arguments) try {
  namespace mesh = weft::mesh;
  const std::string way = arguments[1];
  const auto sum = [] { return weft::session().run(mesh::all_reduce_sum(mesh::rank())); };
  if (way == "without_world") sum();
  if (way == "wrong_size") const mesh::world four{mesh::layout<mesh::axis<2>, mesh::axis<2>>()};
  if (way == "own_mpi") {
    MPI_Init(nullptr, nullptr);
    for (MPI_Comm ranks : {MPI_COMM_SELF, MPI_COMM_WORLD}) {
      const mesh::world world({.communicator = ranks});
      if (world.rank() == 0 && world.size() == 2) std::printf("the sum is %d\n", static_cast<int>(sum()));
      if (world.rank() == 1 || world.size() == 1) sum();
    }
    return MPI_Finalize();
  }
  if (way == "other_thread") {
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
    const mesh::world world;
    sum();
    std::async(std::launch::async, sum).get();
    return MPI_Finalize();
  }

  const mesh::world world({.timeout = std::chrono::seconds(way == "frozen" ? 2 : 0)});
  sum();
  if (world.rank() == 1) {
    if (way == "killed") std::raise(SIGKILL);
    if (way == "exits") std::_Exit(0);
    if (way == "frozen") std::this_thread::sleep_for(std::chrono::hours(1));
    if (way == "throws") throw std::runtime_error("its file is missing");
    return 0;
  }
  while (true) sum();
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
