// Classifies a camera's frames in a loop that allocates and copies nothing.
//
//   camera_frames examples/digits/digits.onnx examples/digits/samples.txt
//
// The frames are bytes in the order NHWC, and the network takes floats in the
// order NCHW. The conversion is part of the compiled model, which reads the
// camera's buffers where they are and writes the scores into an array of ours.

#include <gearshift/c_api.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSide = 8, kPixels = kSide * kSide, kColors = 3, kDigits = 10 };
// A driver fills a few buffers in turn, each a whole number of pages.
enum { kBuffers = 2, kBufferBytes = 4096 };

static const int64_t kFrameDims[] = {1, kSide, kSide, kColors};

// An image of each digit, with pixels from 0 to 1.
typedef struct Scenes {
  float pixels[kDigits][kPixels];
} Scenes;

static void Fail(const char* message) {
  fprintf(stderr, "camera_frames: %s\n", message);
  exit(1);
}

static void Check(GsStatus* status) {
  if (status != NULL) Fail(GsStatusMessage(status));
}

// The model -------------------------------------------------------------------

static GsValue Constant(GsBuilder* b, GsDataType dtype, const int64_t* dims,
                        size_t rank, const void* data, size_t size) {
  GsTensor* tensor = NULL;
  Check(
      GsTensorBorrowConst(dtype, dims, rank, data, size, NULL, NULL, &tensor));
  const GsValue value = GsBuilderConstant(b, tensor);
  GsTensorDestroy(tensor);
  return value;
}

static GsValue Binary(GsBuilder* b, const char* op, GsValue x, GsValue y) {
  const GsValue operands[] = {x, y};
  return GsBuilderOp(b, op, operands, 2, NULL, 0);
}

// Adds the input "frame", and returns its brightness as float32 [1,1,H,W].
static GsValue AddPreprocessing(GsBuilder* b) {
  const float luma[] = {0.299F / 255, 0.587F / 255, 0.114F / 255};
  const int64_t colors = kColors;
  const int64_t channels_first[] = {0, 3, 1, 2};
  const int64_t one = 1;
  const GsAttribute to = {"to", GS_ATTRIBUTE_STRING, "float32", 1};
  const GsAttribute perm = {"perm", GS_ATTRIBUTE_INTS, channels_first, 4};
  const GsAttribute over_colors[] = {{"axes", GS_ATTRIBUTE_INTS, &one, 1},
                                     {"keep_dims", GS_ATTRIBUTE_INT, &one, 1}};

  GsValue x = GsBuilderInput(b, "frame", GS_UINT8, kFrameDims, NULL, 4);
  x = GsBuilderOp(b, "Cast", &x, 1, &to, 1);
  x = Binary(b, "Mul", x,
             Constant(b, GS_FLOAT32, &colors, 1, luma, sizeof luma));
  x = GsBuilderOp(b, "Transpose", &x, 1, &perm, 1);
  return GsBuilderOp(b, "ReduceSum", &x, 1, over_colors, 2);
}

// The preprocessing, followed by the network. The caller destroys the graph.
static GsGraph* MakeGraph(const char* network_path) {
  GsBuilder* b = NULL;
  GsGraph* preprocessing = NULL;
  Check(GsBuilderCreate(&b));
  GsBuilderOutput(b, "brightness", AddPreprocessing(b));
  Check(GsBuilderBuild(b, &preprocessing));
  GsBuilderDestroy(b);

  GsGraph* network = NULL;
  GsGraph* joined = NULL;
  Check(GsGraphLoad(network_path, &network));
  Check(GsGraphJoin(preprocessing, network, NULL, 0, &joined));
  GsGraphDestroy(network);
  GsGraphDestroy(preprocessing);
  return joined;
}

// The camera ------------------------------------------------------------------

// Each line has a digit, and then the pixels of its image.
static void ReadScenes(const char* path, Scenes* scenes) {
  FILE* file = fopen(path, "r");
  if (file == NULL) Fail("cannot open the samples");
  for (int digit = 0; digit < kDigits; ++digit) {
    int label = 0;
    if (fscanf(file, "%d", &label) != 1 || label != digit) {
      Fail("expected a line for each digit, in order");
    }
    for (int i = 0; i < kPixels; ++i) {
      if (fscanf(file, "%f", &scenes->pixels[digit][i]) != 1) {
        Fail("expected 64 pixels after each label");
      }
    }
  }
  fclose(file);
}

// What the driver does: fills a buffer with red, green and blue of each pixel.
static void Capture(const float* scene, uint8_t* buffer) {
  for (int i = 0; i < kPixels * kColors; ++i) {
    buffer[i] = (uint8_t)(scene[i / kColors] * 255);
  }
}

// The loop --------------------------------------------------------------------

static int BestOf(const float* scores) {
  int best = 0;
  for (int digit = 1; digit < kDigits; ++digit) {
    if (scores[digit] > scores[best]) best = digit;
  }
  return best;
}

static void Watch(GsSession* session, const Scenes* scenes) {
  static uint8_t buffers[kBuffers][kBufferBytes];
  float scores[kDigits];

  // The handles are made once, before the loop.
  GsTensor* frames[kBuffers];
  for (int i = 0; i < kBuffers; ++i) {
    Check(GsTensorBorrowConst(GS_UINT8, kFrameDims, 4, buffers[i], kBufferBytes,
                              NULL, NULL, &frames[i]));
  }
  const int64_t score_dims[] = {1, kDigits};
  GsTensor* logits = NULL;
  Check(GsTensorBorrow(GS_FLOAT32, score_dims, 2, scores, sizeof scores, NULL,
                       NULL, &logits));

  int correct = 0;
  for (int n = 0; n < kDigits; ++n) {
    Capture(scenes->pixels[n], buffers[n % kBuffers]);
    const GsInput input = {"frame", frames[n % kBuffers]};
    Check(GsSessionRunInto(session, &input, 1, NULL, &logits, 1));
    printf("frame %d: predicted %d\n", n, BestOf(scores));
    correct += BestOf(scores) == n;
  }
  printf("%d of %d correct\n", correct, kDigits);

  GsTensorDestroy(logits);
  for (int i = 0; i < kBuffers; ++i) GsTensorDestroy(frames[i]);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: camera_frames MODEL SAMPLES\n");
    return 2;
  }
  static Scenes scenes;
  ReadScenes(argv[2], &scenes);

  GsGraph* graph = MakeGraph(argv[1]);
  GsModel* model = NULL;
  GsSession* session = NULL;
  Check(GsGraphCompile(graph, NULL, &model));
  Check(GsSessionCreate(model, &session));
  Watch(session, &scenes);

  GsSessionDestroy(session);
  GsModelDestroy(model);
  GsGraphDestroy(graph);
  return 0;
}
