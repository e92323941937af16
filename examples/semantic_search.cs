// Finds the lines that mean most nearly what a question asks. The first run downloads a 90 MB model.
//
//   keras-compat run examples/semantic_search.cs [QUESTION [FILE]]
using KerasCompat;

string question = args.ElementAtOrDefault(0) ?? "Somebody stole my wallet";
string[] lines = args.Length > 1
    ? [.. File.ReadLines(args[1]).Where(line => !string.IsNullOrWhiteSpace(line))]
    :
    [
        "Transfers abroad take two working days.",
        "If your card goes missing, freeze it in the app.",
        "You can change your address under Profile.",
        "Cash machines charge nothing for the first three withdrawals.",
    ];

using Model embedder = Pretrained.Load("sentence-transformers/all-MiniLM-L6-v2");
NDArray vectors = embedder.Predict(NDArray.From([question, .. lines]));

// The vectors have length 1, so their dot product is their cosine.
float[] asked = vectors[0].ToArray<float>();
var scored = lines.Select((line, i) => (Line: line, Score: vectors[i + 1].ToArray<float>().Zip(asked, (a, b) => a * b).Sum()));
foreach ((string line, float score) in scored.OrderByDescending(each => each.Score).Take(3))
{
    Console.WriteLine($"{score:F2}  {line}");
}
