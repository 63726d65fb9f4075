// Paints the Mandelbrot set, makes it glow with a Gaussian blur, and writes the picture.
//
//   image_filter [picture.png]
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image_write.h>

#include <algorithm>
#include <cellwise/cellwise.hpp>
#include <cmath>
#include <iostream>

namespace cw = cellwise;

using Color = cw::Vec<float, 3>;
using Pixel = cw::Vec<std::uint8_t, 3>;

constexpr int width = 960, height = 540, radius = 3;

cw::Float3 paint(cw::Cell cell) {
  const cw::Float zoom = 0.011F / cell.width();
  const cw::Float2 c{-0.7453F + (cell.x - cell.width() / 2) * zoom,
                     0.1127F + (cell.y - cell.height() / 2) * zoom};
  cw::Float2 z;
  cw::Float rounds = 0;
  for ([[maybe_unused]] auto round : cw::range(1000)) {
    cw::break_if(dot(z, z) > 256);
    z = cw::Float2{z.x * z.x - z.y * z.y, 2 * z.x * z.y} + c;
    rounds += 1;
  }
  cw::finish_if(rounds == 1000, Color{0, 0, 0});
  const cw::Float smooth = rounds - log2(log2(dot(z, z)));
  return 0.5 + 0.5 * cos(sqrt(smooth) * 0.55 + Color{0.0F, 0.6F, 1.2F});
}

float weight(int dy, int dx) { return std::exp(static_cast<float>(dy * dy + dx * dx) / -6) / 18; }

// These are C++'s own loops, over host numbers: they unroll, and the weights become constants.
cw::Float3 blur(cw::Cell cell, cw::In<Color, 2> image) {
  cw::Float3 sum;
  for (int dy = -radius; dy <= radius; ++dy) {
    for (int dx = -radius; dx <= radius; ++dx)
      sum += weight(dy, dx) * image(cell.y + dy, cell.x + dx);
  }
  return sum;
}

auto glow(cw::Cell cell, cw::In<Color, 2> sharp, cw::In<Color, 2> soft) {
  const cw::Float3 light = 0.8 * sharp(cell.y, cell.x) + 0.3 * soft(cell.y, cell.x);
  return cw::cast<std::uint8_t>(rint(light * 255));  // Saturates at 255.
}

bool is_blur_of(const std::vector<Color>& soft, const std::vector<Color>& sharp) {
  for (int i = 0; i < width * height; i += 7) {
    double sum = 0;
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        const int y = std::clamp(i / width + dy, 0, height - 1);
        const int x = std::clamp(i % width + dx, 0, width - 1);
        sum += weight(dy, dx) * sharp[y * width + x][i % 3];
      }
    }
    if (!(std::abs(soft[i][i % 3] - sum) < 1e-5)) return false;
  }
  return true;
}

int main(int argc, char** argv) {
  const char* path = argc > 1 ? argv[1] : "picture.png";

  const cw::Array<Color, 2> sharp = cw::Kernel(paint)({height, width});
  const auto soft = cw::Kernel(blur, {.boundary = cw::Boundary::clamp})(sharp.shape(), sharp);
  const std::vector<Pixel> pixels = cw::Kernel(glow)(sharp.shape(), sharp, soft).to_vector();

  if (!is_blur_of(soft.to_vector(), sharp.to_vector())) {
    std::cerr << "the blur is WRONG\n";
    return 1;
  }
  if (stbi_write_png(path, width, height, 3, pixels.data(), 0) == 0) {
    std::cerr << "cannot write " << path << '\n';
    return 1;
  }
  std::cout << "wrote " << path << '\n';
}
