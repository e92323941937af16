namespace KerasCompat;

/// <summary>A class that a model gives to an example.</summary>
/// <param name="Name">The name of the class.</param>
/// <param name="Index">Its position among the model's class names.</param>
/// <param name="Probability">From 0 to 1, whether the model itself gives logits or probabilities.</param>
public sealed record Classification(string Name, int Index, float Probability);
