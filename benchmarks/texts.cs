// The C# half of texts.py. It takes a model and a folder. On each line it reads a number of texts and whether
// they go "together" or "singly", saves their vectors, and answers with the seconds.
using System.Diagnostics;
using System.Globalization;
using System.Text.Json;
using KerasCompat;

using Predictor predictor = Predictor.Load(args[0]);
string[] all = JsonSerializer.Deserialize<string[]>(File.ReadAllText(Path.Combine(args[1], "texts.json")))!;
while (Console.ReadLine()?.Split() is [string count, string manner])
{
    string[] texts = all[..int.Parse(count, CultureInfo.InvariantCulture)];
    Stopwatch watch = Stopwatch.StartNew();
    NDArray[] vectors = [.. texts.Chunk(manner == "singly" ? 1 : texts.Length).Select(batch => predictor.Predict(NDArray.From(batch)))];
    double seconds = watch.Elapsed.TotalSeconds;
    NDArray.From([.. vectors.SelectMany(batch => batch.ToArray<float>())], texts.Length, vectors[0].Shape[1]).Save(Path.Combine(args[1], "vectors.npy"));
    Console.WriteLine(seconds.ToString(CultureInfo.InvariantCulture));
}
