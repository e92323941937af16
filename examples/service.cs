// Serves an exported model in TensorFlow Serving's protocol, and swaps it when its file changes. No Python runs.
//
//   keras-compat run examples/service.cs --model model.onnx --urls http://127.0.0.1:8501
//   curl http://127.0.0.1:8501/v1/models/model/metadata
//   curl http://127.0.0.1:8501/v1/models/model:predict -d '{"instances": [[0.1, 0.2, 0.3, 0.4]]}'
WebApplicationBuilder builder = WebApplication.CreateBuilder(args);
builder.Logging.AddFilter("Microsoft.AspNetCore", LogLevel.Warning); // or else four lines for each request
builder.Services.AddPredictor("model", builder.Configuration["model"] ?? "model.onnx");

WebApplication app = builder.Build();
app.MapPredictor("model");
app.MapHealthChecks("/health");
app.Run();
