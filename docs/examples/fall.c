#pragma omp declare target
const double *volatile last_speed; // left over from debugging

static double energy(double mass, const double *speed) {
  last_speed = speed;
  return mass * *speed * *speed / 2;
}

static double energy_at(double mass, double time) {
  double speed = 9.81 * time;
  return energy(mass, &speed);
}
#pragma omp end declare target

void fall(int count, const double *mass, double *out) {
#pragma omp target teams distribute parallel for map(to : mass[:count]) map(from : out[:count])
  for (int i = 0; i < count; ++i)
    out[i] = energy_at(mass[i], i);
}
