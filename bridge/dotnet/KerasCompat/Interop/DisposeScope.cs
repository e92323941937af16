namespace KerasCompat;

/// <summary>
/// Disposes, at its end, the tensors that were made inside it. Variables, layers and models are left
/// alone. It nests, and follows awaits.
/// </summary>
public sealed class DisposeScope : IDisposable
{
    private readonly DisposeScope? outer = Ambient.Current?.Scope;
    private readonly HashSet<Handle> tensors = new(ReferenceEqualityComparer.Instance);
    private bool ended;

    /// <summary>Opens the scope.</summary>
    public DisposeScope() => Ambient.SetScope(this);

    /// <summary>Passes a tensor to the enclosing scope, or to the caller if there is none.</summary>
    /// <param name="tensor">A tensor that must outlive this scope.</param>
    /// <returns>The same tensor.</returns>
    /// <example><code>
    /// Tensor total;
    /// using (var scope = new DisposeScope())
    /// {
    ///     total = scope.Escape(Ops.Sum(Ops.Ones((2, 3)) * 2));
    /// }
    /// Console.WriteLine(total);
    /// </code></example>
    public Tensor Escape(Tensor tensor)
    {
        lock (tensors)
        {
            if (tensors.Remove(tensor))
            {
                outer?.Add(tensor);
            }
        }

        return tensor;
    }

    /// <summary>Ends the scope.</summary>
    public void Dispose()
    {
        Handle[] owned;
        lock (tensors)
        {
            (ended, owned) = (true, [.. tensors]);
            tensors.Clear();
        }

        if (Ambient.Current?.Scope == this)
        {
            Ambient.SetScope(outer);
        }

        Array.ForEach(owned, tensor => tensor.Dispose());
    }

    internal void Add(Handle tensor)
    {
        lock (tensors)
        {
            if (!ended)
            {
                tensors.Add(tensor);
            }
        }
    }
}
