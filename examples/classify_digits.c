// Classifies handwritten digits through the C API.
//
//   classify_digits digits.ge examples/digits/samples.txt

#define _POSIX_C_SOURCE 199309L  // NOLINT: for clock_gettime.

#include <gearshift/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kMaxImages = 100, kSide = 8, kPixels = kSide * kSide, kDigits = 10 };
enum { kTimedRuns = 1000 };

typedef struct Samples {
  int count;
  int labels[kMaxImages];
  float pixels[kMaxImages][kPixels];
} Samples;

static void Fail(const char* message) {
  fprintf(stderr, "classify_digits: %s\n", message);
  exit(1);
}

static void Check(GsStatus* status) {
  if (status != NULL) Fail(GsStatusMessage(status));
}

// Each line has a label, and then the pixels.
static void ReadSamples(const char* path, Samples* samples) {
  FILE* file = fopen(path, "r");
  if (file == NULL) Fail("cannot open the samples");
  int n = 0;
  for (; n < kMaxImages && fscanf(file, "%d", &samples->labels[n]) == 1; ++n) {
    for (int i = 0; i < kPixels; ++i) {
      if (fscanf(file, "%f", &samples->pixels[n][i]) != 1) {
        Fail("expected 64 pixels after each label");
      }
    }
  }
  fclose(file);
  if (n == 0) Fail("expected a line for each sample, got none");
  samples->count = n;
}

// The caller destroys the result.
static GsTensor* Classify(GsSession* session, const GsTensor* images) {
  const GsInput input = {"image", images};
  const char* output_name = "logits";
  GsTensor* logits = NULL;
  Check(GsSessionRun(session, &input, 1, &output_name, &logits, 1));
  return logits;
}

static void PrintPredictions(const Samples* samples, const GsTensor* logits) {
  void* data = NULL;
  size_t size = 0;
  Check(GsTensorGetData(logits, &data, &size));
  if (size != sizeof(float) * kDigits * samples->count) {
    Fail("expected ten scores for each image");
  }
  int correct = 0;
  for (int n = 0; n < samples->count; ++n) {
    const float* scores = (const float*)data + n * kDigits;
    int best = 0;
    for (int digit = 1; digit < kDigits; ++digit) {
      if (scores[digit] > scores[best]) best = digit;
    }
    printf("image %d: predicted %d, label %d\n", n, best, samples->labels[n]);
    correct += best == samples->labels[n];
  }
  printf("%d of %d correct\n", correct, samples->count);
}

static double Microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: classify_digits MODEL SAMPLES\n");
    return 2;
  }
  static Samples samples;
  ReadSamples(argv[2], &samples);

  GsGraph* graph = NULL;
  GsModel* model = NULL;
  GsSession* session = NULL;
  GsCompileOptions options = GS_COMPILE_OPTIONS_INIT;
  options.threads = 1;
  Check(GsGraphLoad(argv[1], &graph));
  Check(GsGraphCompile(graph, &options, &model));
  Check(GsSessionCreate(model, &session));

  const int64_t dims[] = {samples.count, 1, kSide, kSide};
  GsTensor* images = NULL;
  Check(GsTensorBorrow(GS_FLOAT32, dims, 4, samples.pixels,
                       samples.count * sizeof(samples.pixels[0]), NULL, NULL,
                       &images));
  GsTensor* logits = Classify(session, images);
  PrintPredictions(&samples, logits);

  const double start = Microseconds();
  for (int i = 0; i < kTimedRuns; ++i) {
    GsTensorDestroy(Classify(session, images));
  }
  printf("%.1f microseconds for a batch of %d (mean of %d runs, %s)\n",
         (Microseconds() - start) / kTimedRuns, samples.count, kTimedRuns,
         GsInstructionSet());

  GsTensorDestroy(logits);
  GsTensorDestroy(images);
  GsSessionDestroy(session);
  GsModelDestroy(model);
  GsGraphDestroy(graph);
  return 0;
}
