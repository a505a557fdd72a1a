#include "driver/util/job_slots.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "driver/util/command.hpp"
#include "driver/util/interrupt.hpp"

namespace pgo {
namespace {

constexpr const char* variable = "PGO_DRIVER_SLOTS";
// The file's first byte is a queue, so that a job which needs much memory is not overtaken for ever. The second
// is for jobs that take turns. The cores follow, and then the gibibytes.
constexpr off_t queue = 0;
constexpr off_t sole_turn = 1;
constexpr off_t first_core = 2;
constexpr useconds_t pause_microseconds = 10'000;

struct flock one_byte(short type, off_t byte) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1, .l_pid = 0};
}

// Returns false only if another process holds the lock. So a file system without locks limits nothing.
bool try_lock(const Descriptor& file, off_t byte, short type = F_WRLCK) {
  const struct flock lock = one_byte(type, byte);
  return fcntl(file.get(), F_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

// Waits until it holds `wanted` of the `count` bytes. Locks from earlier passes are kept, and count again.
void lock_some(const Descriptor& file, off_t first, int count, int wanted) {
  for (;; usleep(pause_microseconds)) {
    throw_if_interrupted();
    for (int held = 0, i = 0; i < count; ++i) {
      if (try_lock(file, first + i) && ++held >= std::min(wanted, count)) return;
    }
  }
}

}  // namespace

void JobSlots::publish() const {
  // Closing the file would end the locks that this process holds on it.
  if (!is_file(file)) append_file(file, "");
  setenv(variable, fmt::format("{} {} {}", cores, gibibytes, file.string()).c_str(), 1);
}

std::optional<JobSlots> JobSlots::take_published() {
  const std::string text = environment_value(variable).value_or("");
  unsetenv(variable);
  const auto words = split(text, ' ');
  if (words.size() < 3) return std::nullopt;
  JobSlots slots{text.substr(words[0].size() + words[1].size() + 2), parse_integer<int>(words[0]).value_or(1),
                 parse_integer<int>(words[1]).value_or(1)};
  return is_file(slots.file) ? std::optional(slots) : std::nullopt;
}

bool JobSlots::has_idle_core() const {
  const Descriptor descriptor(file, O_RDWR | O_CREAT);
  for (int core = 0; core < cores; ++core) {
    struct flock lock = one_byte(F_WRLCK, first_core + core);
    if (fcntl(descriptor.get(), F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK) return true;
  }
  return false;
}

JobSlot::JobSlot(std::optional<JobSlots> slots, int gibibytes, bool takes_turns)
    : slots_(std::move(slots)), gibibytes_(gibibytes), takes_turns_(takes_turns) {
  take();
}

void JobSlot::take() {
  if (!slots_) return;
  file_ = Descriptor(slots_->file, O_RDWR);
  // Closing it at an exec would end the locks.
  fcntl(file_.get(), F_SETFD, 0);
  if (takes_turns_) lock_some(file_, sole_turn, 1, 1);
  lock_some(file_, queue, 1, 1);
  if (gibibytes_ > 0) lock_some(file_, first_core + slots_->cores, slots_->gibibytes, gibibytes_);
  lock_some(file_, first_core, slots_->cores, 1);
  try_lock(file_, queue, F_UNLCK);
}

Descriptor JobSlot::wait_for_turn(const fs::path& file, off_t byte) {
  Descriptor turn(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (try_lock(turn, byte)) return turn;
  file_ = Descriptor();
  lock_some(turn, byte, 1, 1);
  take();
  return turn;
}

}  // namespace pgo
