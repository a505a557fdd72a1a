#include "driver/util/hash.hpp"

#include <openssl/evp.h>
#include <sys/stat.h>

#include <array>
#include <ctime>

namespace pgo {
namespace {

class Sha256 {
 public:
  Sha256() {
    if (EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1)
      throw std::runtime_error("OpenSSL has no SHA-256");
  }
  void add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }
  std::string finish() {
    std::array<unsigned char, 32> digest{};
    EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
    return to_hex(std::string(digest.begin(), digest.end()));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

std::string to_hex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

std::string hash_text(std::string_view text) {
  Sha256 hash;
  hash.add(text);
  return hash.finish();
}

std::string md5_in_decimal(std::string_view text) {
  std::array<unsigned char, 16> digest{};
  EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_md5(), nullptr);
  __uint128_t number = 0;
  for (const unsigned char byte : digest) number = (number << 8U) | byte;
  return fmt::format("{}", number);
}

std::string hash_file(const fs::path& path) {
  Sha256 hash;
  for_each_block(path, [&](std::string_view block) { hash.add(block); });
  return hash.finish();
}

std::string FileHashes::of(const fs::path& path) {
  struct stat info{};
  if (::stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return "missing";
  const std::string stamp = fmt::format("{} {} {}.{} {}.{}", info.st_ino, info.st_size, info.st_mtim.tv_sec,
                                        info.st_mtim.tv_nsec, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
  const std::string key = path.string();
  if (entries_[key]["stamp"].text() == stamp) return used_.set(key, entries_[key])["sha256"].text();

  // A file written just now could change again within the same tick of a coarse clock.
  const bool settled = std::time(nullptr) - info.st_ctim.tv_sec >= 2;
  std::string hash = hash_file(path);
  if (settled) used_.set(key, entries_.set(key, Json::object({{"stamp", stamp}, {"sha256", hash}})));
  return hash;
}

std::string FileHashes::of_all(const Paths& files) {
  std::string all;
  for (const auto& file : files) all += file.string() + of(file);
  return all;
}

const std::string& FileHashes::of_list(const std::string& label, const std::function<Paths()>& list) {
  if (!lists_.contains(label)) lists_[label] = of_all(list());
  return lists_[label];
}

}  // namespace pgo
