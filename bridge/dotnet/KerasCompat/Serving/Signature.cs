namespace KerasCompat;

/// <summary>An input or output of a served model.</summary>
/// <param name="Name">Its name.</param>
/// <param name="DType">The type of its elements.</param>
/// <param name="Shape">Its shape, with the batch axis, or null if even the number of axes can vary.</param>
public sealed record TensorSpec(string Name, DType DType, Shape? Shape)
{
    /// <summary>Such as <c>pixels: float32 (None, 784)</c>.</summary>
    /// <returns>Its name, type and shape.</returns>
    public override string ToString() => $"{Name}: {DType} {Shape?.ToString() ?? "of any shape"}";
}

/// <summary>A function that a SavedModel offers.</summary>
public sealed class Signature
{
    internal Signature(TensorSpec[] inputs, TensorSpec[] outputs) => (Inputs, Outputs) = (inputs, outputs);

    /// <summary>What it takes.</summary>
    public IReadOnlyList<TensorSpec> Inputs { get; }

    /// <summary>What it gives.</summary>
    public IReadOnlyList<TensorSpec> Outputs { get; }

    /// <inheritdoc/>
    public override string ToString() => $"[{string.Join(", ", Inputs)}] -> [{string.Join(", ", Outputs)}]";
}
