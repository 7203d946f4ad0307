// Runs PCL's SHOT on all cores: pcl_shot INPUT RADIUS OUTPUT
// INPUT holds six float32 per point, position and normal. OUTPUT gets 352 per point. It prints the
// seconds taken and its peak memory in kB.
#include <pcl/console/print.h>
#include <pcl/features/shot_omp.h>
#include <pcl/point_types.h>

#include <chrono>
#include <fstream>
#include <iostream>

int main(int, char** arguments) {
  pcl::console::setVerbosityLevel(pcl::console::L_ALWAYS);
  auto points = pcl::make_shared<pcl::PointCloud<pcl::PointXYZ>>();
  auto normals = pcl::make_shared<pcl::PointCloud<pcl::Normal>>();
  std::ifstream input(arguments[1], std::ios::binary);
  for (float row[6]; input.read(reinterpret_cast<char*>(row), sizeof row);) {
    points->push_back(pcl::PointXYZ(row[0], row[1], row[2]));
    normals->push_back(pcl::Normal(row[3], row[4], row[5]));
  }

  pcl::PointCloud<pcl::SHOT352> descriptors;
  const auto start = std::chrono::steady_clock::now();
  pcl::SHOTEstimationOMP<pcl::PointXYZ, pcl::Normal, pcl::SHOT352> estimator;
  estimator.setInputCloud(points);
  estimator.setInputNormals(normals);
  estimator.setRadiusSearch(std::stod(arguments[2]));
  estimator.compute(descriptors);
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n';
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> word) std::cout << word << '\n';
  }

  std::ofstream output(arguments[3], std::ios::binary);
  for (const auto& row : descriptors) output.write(reinterpret_cast<const char*>(row.descriptor), sizeof row.descriptor);
}
