using System.Collections.Concurrent;
using System.Data.Common;
using System.Linq.Expressions;
using System.Reflection;

namespace KerasCompat;

/// <summary>Copies records into columns, through code that is compiled for their type, so that nothing is boxed.</summary>
internal static class RecordReader
{
    private const int FirstCapacity = 256;

    /// <summary>What each type is stored as, if not as itself.</summary>
    private static readonly Dictionary<Type, LambdaExpression> Conversions = new LambdaExpression[]
    {
        (decimal number) => (double)number,
        (Half number) => (float)number,
        (TimeSpan span) => span.TotalSeconds,
        (char letter) => letter.ToString(),
        (Guid id) => id.ToString(),
        (DateTime date) => Moments.Of(date),
        (DateTimeOffset date) => Moments.Of(date),
        (DateOnly date) => Moments.Of(date),
        (TimeOnly time) => Moments.Of(time),
    }.ToDictionary(conversion => conversion.Parameters[0].Type);

    public static Table Read<T>(IEnumerable<T> records, Columns? label, Columns? ignore)
    {
        MemberInfo[] members = RecordMembers.Of(typeof(T));
        if (members is [] || IsSupported(typeof(T)))
        {
            throw new ArgumentException($"A {typeof(T).Name} is no record. Each column is a public property or field of a class, a struct or an anonymous type.");
        }

        Choice choice = Choose(Array.ConvertAll(members, member => member.Name), label, ignore);
        Plan<T> plan = Plan<T>.Known.GetOrAdd(
            string.Join(',', choice.Places), _ => new(choice, (row, at) => (Expression.MakeMemberAccess(row, members[at]), null)));
        return plan.Fill(records, records.TryGetNonEnumeratedCount(out int count) ? count : FirstCapacity, choice);
    }

    public static Table Read(DbDataReader reader, Columns? label, Columns? ignore)
    {
        // A query's computed column may have no name.
        string[] names = [.. Enumerable.Range(0, reader.FieldCount).Select(at => reader.GetName(at) is { Length: > 0 } name ? name : $"column_{at + 1}")];
        Choice choice = Choose(names, label, ignore);
        if (!reader.Read()) // some providers know their types only from a row
        {
            throw new ArgumentException("There are no rows.");
        }

        (int At, Type Type)[] numeric = [.. choice.Places.Select(at => (at, type: reader.GetFieldType(at))).Where(it => it.type == typeof(long) || it.type == typeof(double))];
        return new Plan<DbDataReader>(choice, Cell).Fill(Rows(), FirstCapacity, choice);

        (Expression, Expression?) Cell(Expression row, int at) => (
            Expression.Call(row, nameof(reader.GetFieldValue), [reader.GetFieldType(at)], Expression.Constant(at)),
            Expression.Call(row, nameof(reader.IsDBNull), null, Expression.Constant(at)));

        IEnumerable<DbDataReader> Rows()
        {
            do
            {
                // In SQLite each cell has its own type, and 10.5 below a 10 would be read as 10.
                foreach ((int at, Type first) in numeric)
                {
                    if (reader.GetFieldType(at) is Type type && type != first && type != typeof(long) && !reader.IsDBNull(at))
                    {
                        throw new ArgumentException($"{names[at]} starts as {first.Name}, but also holds a {type.Name}. Give it one type in the query, as with CAST(… AS REAL).");
                    }
                }

                yield return reader;
            }
            while (reader.Read());
        }
    }

    private static Choice Choose(string[] names, Columns? label, Columns? ignore)
    {
        (int[] features, int[] labels) = Py.Call<(int[], int[])>("tables.choose", names, label?.Send(), ignore?.Send());
        return new(names, features, labels, [.. features.Concat(labels).Order()]);
    }

    private static bool IsSupported(Type type) =>
        type.IsEnum || Conversions.ContainsKey(type) || (DType.Find(type) is DType dtype && dtype != DType.Complex128);

    private static string NameOf<TEnum>(TEnum value)
        where TEnum : struct, Enum => Enum.GetName(value) ?? value.ToString();

    /// <summary>The value as it is stored.</summary>
    private static Expression Converted(Expression value) =>
        value.Type.IsEnum ? Expression.Call(typeof(RecordReader), nameof(NameOf), [value.Type], value)
        : Conversions.TryGetValue(value.Type, out LambdaExpression? conversion) ? Expression.Invoke(conversion, value)
        : value;

    /// <summary>Positions among the names. <paramref name="Places"/> has both kinds, in the order in which a sequential reader needs them.</summary>
    private sealed record Choice(string[] Names, int[] Features, int[] Labels, int[] Places);

    private sealed class Plan<T>
    {
        private readonly List<(Type Value, Type Buffer)> types = [];
        private readonly Action<T, ColumnBuffer[]> addRow;

        /// <summary><paramref name="cell"/> gives a row's value at a position, and a test for a gap if the value cannot show one.</summary>
        public Plan(Choice choice, Func<Expression, int, (Expression Value, Expression? IsGap)> cell)
        {
            ParameterExpression row = Expression.Parameter(typeof(T)), buffers = Expression.Parameter(typeof(ColumnBuffer[]));
            List<Expression> steps = [];
            foreach (int at in choice.Places)
            {
                (Expression value, Expression? isGap) = cell(row, at);
                steps.Add(Step(choice.Names[at], value, isGap, Expression.ArrayIndex(buffers, Expression.Constant(steps.Count))));
            }

            addRow = Expression.Lambda<Action<T, ColumnBuffer[]>>(Expression.Block(steps), row, buffers).Compile();
        }

        public static ConcurrentDictionary<string, Plan<T>> Known { get; } = new();

        public Table Fill(IEnumerable<T> rows, int capacity, Choice choice)
        {
            ColumnBuffer[] buffers = [.. types.Select(type => (ColumnBuffer)Activator.CreateInstance(type.Buffer, capacity)!)];
            long count = 0;
            foreach (T row in rows)
            {
                addRow(row ?? throw new ArgumentException($"Record {count} is null."), buffers);
                count++;
            }

            return count > 0
                ? Py.Call<Table>("tables.from_columns", choice.Features.Select(Send), choice.Labels.Select(Send))
                : throw new ArgumentException("There are no rows.");

            object Send(int place)
            {
                int at = Array.IndexOf(choice.Places, place);
                Type type = types[at].Value;
                string kind = type == typeof(TimeOnly) ? "time" : type == typeof(DateTime) || type == typeof(DateTimeOffset) || type == typeof(DateOnly) ? "date" : "";
                (Borrowed values, Borrowed? gaps, Borrowed[]? pool) = buffers[at].Send();
                string[]? members = type.IsEnum ? [.. Enum.GetValuesAsUnderlyingType(type).Cast<object>().Select(value => Enum.GetName(type, value)!)] : null;
                return (choice.Names[place], kind, values, gaps, pool, members);
            }
        }

        private Expression Step(string name, Expression value, Expression? isGap, Expression buffer)
        {
            Type? underlying = Nullable.GetUnderlyingType(value.Type);
            if (!IsSupported(underlying ?? value.Type))
            {
                throw new ArgumentException(
                    $"{name} is of type {(underlying ?? value.Type).Name}. A table takes numbers, bools, strings, enums, dates and times: convert it, or name it in ignore.");
            }

            if (underlying is not null)
            {
                ParameterExpression held = Expression.Variable(value.Type);
                Expression present = Expression.Call(held, nameof(Nullable<>.GetValueOrDefault), null);
                Expression isAbsent = Expression.Not(Expression.Property(held, nameof(Nullable<>.HasValue)));
                return Expression.Block([held], Expression.Assign(held, value), Step(name, present, isAbsent, buffer));
            }

            Expression stored = Converted(value);
            types.Add((value.Type, stored.Type == typeof(string) ? typeof(TextBuffer) : typeof(ValueBuffer<>).MakeGenericType(stored.Type)));
            buffer = Expression.Convert(buffer, types[^1].Buffer);
            Expression add = Expression.Call(buffer, nameof(TextBuffer.Add), null, stored);
            return isGap is null ? add : Expression.IfThenElse(isGap, Expression.Call(buffer, nameof(TextBuffer.AddGap), null), add);
        }
    }
}
